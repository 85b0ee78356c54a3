#!/bin/sh
# `akd` and `akctl` in a Python environment. Each runs the program of its name that lies in the
# package, without the time that it takes to start Python.
akd_self=$0
[ -L "$akd_self" ] && akd_self=$(readlink -f "$akd_self")
akd_name=${akd_self##*/}
akd_prefix=${akd_self%"$akd_name"}..

# Several Pythons may share a prefix, and then the latest install counts. The last place is that of
# `pip install --target`.
akd_found=
for akd_each in "$akd_prefix"/lib*/python3*/*-packages/akd/bin/"$akd_name" \
    "$akd_prefix/akd/bin/$akd_name"; do
    [ -x "$akd_each" ] || continue
    # shellcheck disable=SC3013 # every shell has -nt, and POSIX since 2024
    if [ -z "$akd_found" ] || [ "$akd_each" -nt "$akd_found" ]; then
        akd_found=$akd_each
    fi
done
[ -n "$akd_found" ] && exec "$akd_found" "$@"
echo "$akd_name: no Python under $akd_prefix has the package akd: install it again" >&2
exit 127
