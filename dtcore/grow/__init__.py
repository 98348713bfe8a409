"""Growing a tree: one exact builder, whose `Rules` make it ID3, C4.5 or CART.

A node's *items* are its training rows, each with the weight that it has there, numbered from 0.
A column is searched in one of two ways. A *sorted* column keeps each node's items in order of
value, and is swept item by item. A *counted* column (a nominal one, or numbers with few distinct
values) is tallied by level, and is swept level by level. Both find the same split.
"""
