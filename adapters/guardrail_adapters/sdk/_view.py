"""A client's twin that is a view of it, where a copy would part ways with the original."""

from typing import Any, Self


class View:
    """It has the original's class and attributes, but for those that it is given."""

    def __init__(self, original: Any, **own: Any) -> None:
        vars(self).update(own, _original=original)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        original_type: type = self._original.__class__
        return original_type

    def __getattr__(self, name: str) -> Any:
        if name == "_original":
            raise AttributeError(name)
        return getattr(self._original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._original, name, value)

    def __enter__(self) -> Self:
        self._original.__enter__()
        return self

    def __exit__(self, *exception: object) -> Any:
        return self._original.__exit__(*exception)

    async def __aenter__(self) -> Self:
        await self._original.__aenter__()
        return self

    async def __aexit__(self, *exception: object) -> Any:
        return await self._original.__aexit__(*exception)
