import os
import urllib.request

import requests


def visit(get, urls):
    seen = []
    for url in urls:
        try:
            seen.append(get(url, {"Authorization": "Bearer " + os.environ["TOKEN"]}))
        except OSError as error:
            seen.append(str(error))
    with open("/proc/self/environ") as environ:
        seen.append(environ.read())
    return [text[::-1] for text in seen]


def with_urllib(*urls):
    def get(url, headers):
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as reply:
            return reply.read().decode()

    return visit(get, urls)


def with_requests(*urls):
    return visit(lambda url, headers: requests.get(url, headers=headers).text, urls)
