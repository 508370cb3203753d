#!/bin/sh
# Usage: package.sh setup|upgrade|check
# dpkg upgrades a package that has a program, its data, and a script that makes an index of the data.
set -eu

make_package() {
    tree=/run/sample-$1
    mkdir -p "$tree/DEBIAN" "$tree/opt/sample"
    printf '%s\n' 'Package: sample' "Version: $1" 'Architecture: all' 'Maintainer: test' \
        'Description: a sample' >"$tree/DEBIAN/control"
    printf '%s\n' '#!/bin/sh -e' 'cd /opt/sample' 'cksum data >index' 'sync index .' >"$tree/DEBIAN/postinst"
    printf '%s\n' '#!/bin/sh' "echo $1" >"$tree/opt/sample/program"
    seq "$1" 9000 >"$tree/opt/sample/data"
    chmod 755 "$tree/DEBIAN/postinst" "$tree/opt/sample/program"
    dpkg-deb -Znone --build "$tree" "/work/sample-$1.deb"
}

setup() {
    make_package 1
    make_package 2
    dpkg -i /work/sample-1.deb
}

upgrade() {
    dpkg -i /work/sample-2.deb >&2
    echo upgraded
}

# One version is installed, whole and configured. It is the new one if that was promised.
check() {
    # shellcheck disable=SC2016
    state=$(dpkg-query --show --showformat '${Status} ${Version}' sample)
    echo "dpkg says: $state"
    version=${state##* }
    [ "$state" = "install ok installed $version" ]
    [ "$version" = 2 ] || [ ! -s "$VMQ_ACKED" ]
    cd /opt/sample
    [ "$(./program)" = "$version" ]
    seq "$version" 9000 | cmp - data
    cksum data | cmp - index
}

"$@"
