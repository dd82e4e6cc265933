# An MCP server whose tools misbehave. Each takes the number `n`. `write` is the only one that is not read-only.

answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
begin() { printf '{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"' "$id"; }
end() { printf '"}]}}\n'; }
notify() { printf '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"%s"}}\n' "$1"; }

# n lines of a log that name the request.
lines() {
  begin
  if [ "$n" = 1 ]; then printf 'INFO call %s served\\n' "$id"; else yes "INFO call $id served\\n" | head -n "$n" | tr -d '\n'; fi
  end
}
write() { echo "$id" >>writes; lines; }
die() { echo "out of luck" >&2; exit 1; }
stall_in_line() { begin; }
unfinished_banner() { printf 'Loading...'; lines; }
notifications() {
  padding=$(printf '%09000d' 0)
  while [ "$n" -gt 0 ]; do notify "$n $padding"; echo >>notified; n=$((n - 1)); done
  n=1 && lines
}

tools='{"name":"write"}'
for name in lines die stall_in_line unfinished_banner notifications; do
  tools="$tools,{\"name\":\"$name\",\"annotations\":{\"readOnlyHint\":true}}"
done

echo $$ >>lives
while IFS= read -r request; do
  id=${request#*\"id\":} name=${request#*\"name\":\"} n=${request#*\"n\":}
  id=${id%%[,\}]*} name=${name%%\"*} n=${n%%[,\}]*}
  case $request in
    *'"notifications/'*) ;;
    *'"initialize"'*) answer '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"unruly"}}' ;;
    *'"tools/list"'*) answer "{\"tools\":[$tools]}" ;;
    *'"tools/call"'*) "$name" ;;
    *) answer '{}' ;;
  esac
done
