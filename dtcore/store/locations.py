"""Which back end a store's location calls for."""

from importlib.util import find_spec

from dtcore.errors import quote
from dtcore.store.backend import Backend
from dtcore.store.errors import StoreError
from dtcore.store.local import LocalBackend

_CHOICES = "Give a folder's path, or s3://BUCKET/PREFIX."


def backend_at(location: str) -> Backend:
    if not location:  # often an unset shell variable, and not a wish for the current folder
        raise StoreError(f"The store's location is empty. {_CHOICES}")
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return LocalBackend(location)
    if scheme != "s3":
        raise StoreError(f"A store cannot be at a {quote(scheme)} address. {_CHOICES}")
    if find_spec("obstore") is None:
        raise StoreError("A store on S3 needs an extra. Run: pip install 'dtserve[s3]'")
    from dtcore.store.s3 import S3Backend

    return S3Backend(location)
