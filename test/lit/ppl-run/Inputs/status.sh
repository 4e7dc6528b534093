#!/bin/sh
# status.sh STATUS COMMAND... succeeds if the command exits with that status and prints nothing to
# standard output. It passes on the command's standard error as its own standard output.
expected=$1
shift
{ output=$("$@" 2>&3); } 3>&1
[ $? -eq "$expected" ] && [ -z "$output" ]
