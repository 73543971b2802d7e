import absent_dependency  # type: ignore[import-not-found]  # noqa: F401
