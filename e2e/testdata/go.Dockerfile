# Stands in for the golang image. Its context is a Go installation.
ARG BASE
FROM ${BASE}
COPY . /usr/local/go
# The modules come from a cache that has already checked them.
ENV PATH=/usr/local/go/bin:/usr/bin:/bin GOTOOLCHAIN=local GOSUMDB=off
