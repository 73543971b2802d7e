"""Works out from source what importing a package would define. It never imports the package."""
