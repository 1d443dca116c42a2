#!/bin/sh
# Makes the configure script in a checkout. A release tarball already has one.
set -eu
cd "$(dirname "$0")"
for tool in autoreconf:autoconf automake:automake libtoolize:libtool pkg-config:pkgconf; do
    if ! command -v "${tool%:*}" >/dev/null; then
        echo "autogen.sh: ${tool%:*} is missing; install the package ${tool#*:}" >&2
        exit 1
    fi
done
exec autoreconf --install
