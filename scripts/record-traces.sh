#!/bin/sh
# Records the traces of the suite `apps`. It needs spectrebench, strace, git, gcc and sqlite3, and a clone of this project.
# A trace that is recorded again is a new test: its digest differs, so it is never pooled with the old one.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
traces=$project/data/suites/traces
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$traces"
cd "$work"

# A checkout of one release of this project. git maps its pack of objects, so those reads are not seen.
git clone -q --no-checkout --no-local "$project" checkout
spectrebench record --output "$traces/git-checkout.trace" -- git -C checkout checkout -q c8068b2

# A compile and link of the two C programs that the project ships.
cp "$project/data/suites/kernel.c" "$project/data/suites/compiled.c" .
spectrebench record --output "$traces/compile.trace" -- \
    sh -c 'for name in kernel compiled; do gcc -O2 -g -c $name.c && gcc $name.o -o $name -pthread; done'

# A load of 20,000 rows with an index, in 20 transactions, and a query over them with a small cache.
{
    echo "pragma cache_size = 200; create table orders (id integer primary key, customer integer, note text);"
    echo "create index by_customer on orders (customer);"
    for batch in $(seq 0 19); do
        echo "insert into orders select value, value * 7919 % 5003, printf('%080d', value)
              from generate_series($((batch * 1000 + 1)), $((batch * 1000 + 1000)));"
    done
    echo "select sum(length(note)) from orders where customer < 250;"
} > load.sql
spectrebench record --output "$traces/sqlite-load.trace" -- sqlite3 orders.db ".read load.sql"
