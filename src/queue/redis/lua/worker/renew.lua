-- KEYS: none
-- ARGV: prefix, trial, token, start of the queue's keys, job's id, milliseconds
--
-- BullMQ's own renewal gives up on a lock that has run out. This one takes the job back as long as no other worker has
-- it, so that an outage of Redis, in which every lock runs out, does not restart every trial.
-- @include fence

local base, id, lockMs = unpack(ARGV, 4, 6)
local holder = call('GET', base .. id .. ':lock')
if holder and holder ~= token then return false end
call('SREM', base .. 'stalled', id)
if not holder and not call('LPOS', base .. 'active', id) then
  call('LREM', base .. 'wait', -1, id)
  call('LPUSH', base .. 'active', id)
end
call('SET', base .. id .. ':lock', token, 'PX', lockMs)
return 1
