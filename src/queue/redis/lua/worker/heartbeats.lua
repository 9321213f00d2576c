-- KEYS: none
-- ARGV: '', [worker, heartbeat, milliseconds]
--
-- Records a worker's heartbeat, if one is given, and gives those of all that are alive.

local id, heartbeat, lifeMs = unpack(ARGV, 2, 4)
local entries, alive = call('HGETALL', WORKERS), {}
for index = 1, #entries, 2 do
  local deadline, text = string.match(entries[index + 1], '^(%d+) (.*)$')
  if entries[index] == id or tonumber(deadline) < now() or not isAlive(entries[index]) then
    call('HDEL', WORKERS, entries[index])
  else
    table.insert(alive, text)
  end
end
if heartbeat then
  call('HSET', WORKERS, id, string.format('%d ', now() + lifeMs) .. heartbeat)
  if call('PTTL', WORKERS) < tonumber(lifeMs) then call('PEXPIRE', WORKERS, lifeMs) end
  table.insert(alive, heartbeat)
end
return alive
