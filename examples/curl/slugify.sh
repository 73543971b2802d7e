#!/bin/sh
# Runs an ability through cap serve, and lists the newest receipt.
#
#   CAP_URL=http://127.0.0.1:7411 CAP_TOKEN=… sh examples/curl/slugify.sh
set -eu

post() {
  curl --silent --show-error --fail-with-body --oauth2-bearer "$CAP_TOKEN" "$CAP_URL/v1/$1" --json "$2"
}

post execute '{"locator": "text/slugify", "input": {"text": "Hello, World"}}'
post receipts '{"limit": 1}'
