# Reads the commands out of the manual; tests/README.md has the convention.
# shellcheck shell=bash

# blocks PAGE REGEX: prints the fenced blocks whose opening line, after the fence, matches as a
# whole. Of a console block it prints the commands alone.
blocks() {
    awk -v wanted="^($2)\$" '
        /^```/ { inside = !inside; kind = inside ? substr($0, 4) : ""; next }
        !inside || kind !~ wanted { next }
        kind !~ /^console/ { print; next }
        continued || sub(/^\$ /, "") { print; continued = /\\$/ }' "$TOP/$1"
}
