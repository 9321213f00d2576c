-- KEYS: none
-- ARGV: '', worker, heartbeat, its machine's key, its slots, milliseconds
--
-- Records a heartbeat, and gives the slots of each worker on the machine. It reads no other heartbeat, since every
-- worker runs it every second.
-- @include living

local id, heartbeat, machine, slots, lifeMs = unpack(ARGV, 2, 6)
-- Starting with a deletion lets the script run while Redis is at its limit of memory.
call('HDEL', WORKERS, id)
for key, text in pairs({[WORKERS] = heartbeat, [machine] = slots}) do
  call('HSET', key, id, string.format('%d ', now() + lifeMs) .. text)
  if call('PTTL', key) < lifeMs + MISSING_MS then call('PEXPIRE', key, lifeMs + MISSING_MS) end
end
return (living(machine))
