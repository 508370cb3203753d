#!/bin/sh
# usage: ledger.sh create|pay|recover|recover-hastily|check
# Two balances, in the files alice and bob, that change together by way of a write-ahead log.
set -e

# It overwrites them in place, as a database does its pages.
apply_log() {
    read -r alice bob <log
    printf '%3d\n' "$alice" 1<>alice
    printf '%3d\n' "$bob" 1<>bob
}

# The log may go only when the balances are on the disk.
finish() {
    apply_log
    sync alice bob
    rm log
    sync .
}

case $1 in
create)
    echo 100 >alice
    echo '  0' >bob
    ;;
pay)
    for paid in 1 2; do
        echo "$((100 - paid)) $paid" >log.new
        sync log.new
        mv log.new log
        sync .
        echo "$paid"
        finish
    done
    ;;
recover)
    [ -e log ] || exit 0
    finish
    ;;
recover-hastily)
    # The same steps in another order, which is as good unless the power fails again.
    [ -e log ] || exit 0
    apply_log
    rm log
    sync alice bob .
    ;;
check)
    read -r hers <alice
    read -r his <bob
    promised=$(tail -n 1 "$VMQ_ACKED")
    echo "alice has $hers and bob $his, who was promised ${promised:=0}"
    [ "$((hers + his))" -eq 100 ] && [ "$his" -ge "$promised" ]
    ;;
*)
    echo 'usage: ledger.sh create|pay|recover|recover-hastily|check' >&2
    exit 2
    ;;
esac
