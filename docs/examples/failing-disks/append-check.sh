#!/bin/sh
# The log begins with the records that were promised, each a number with zeros before it. Anything may follow them.
head -n "$(wc -l <"$VMQ_ACKED")" log | sed 's/^0*//' | cmp - "$VMQ_ACKED"
