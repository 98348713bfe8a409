"""The routes. Each module makes a blueprint of thin views over the registry."""
