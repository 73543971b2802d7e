# WASM modules run under Docker's defaults. Images and wheels need a sandbox of their
# own, so the container must be allowed to make user namespaces and mount a new /proc:
#
#   docker build -t cap .
#   docker run --rm -v cap:/var/lib/cap \
#     --security-opt seccomp=unconfined --security-opt systempaths=unconfined \
#     cap run pypi:inflection --symbol camelize --input '["hello_world"]' --approve
#
# On a host with AppArmor, add --security-opt apparmor=unconfined.
# On Kubernetes none of that is needed, since calls run as pods: see deploy/.

ARG GO_IMAGE=golang:1.26
# Any image with CA roots, useradd and a python3, which becomes the runtime of wheels.
ARG PYTHON_IMAGE=python:3.13-slim

FROM ${GO_IMAGE} AS build
ARG GOPROXY
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /cap ./cmd/cap

FROM ${PYTHON_IMAGE}
RUN test -s /etc/ssl/certs/ca-certificates.crt && python3 --version
ENV CAP_HOME=/var/lib/cap
RUN useradd --uid 10001 --user-group --create-home cap && install -d -o cap -g cap -m 700 "$CAP_HOME"
COPY --from=build /cap /usr/local/bin/cap
# Numeric, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /home/cap
VOLUME /var/lib/cap
ENTRYPOINT ["cap"]
CMD ["--help"]
