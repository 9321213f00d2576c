-- KEYS: none
-- ARGV: prefix, coordinator, queue...
--
-- The last coordinator of a database to leave removes whatever no trial needs.
-- @include inputs
-- @include bullmq

call('HDEL', db .. 'readers', ARGV[2])
for _, reader in ipairs(call('HKEYS', db .. 'readers')) do
  if isAlive(reader) then return end
end
call('DEL', db .. 'readers')
for _, trial in ipairs(call('SMEMBERS', db .. 'held')) do
  local job, finished = unpack(call('HMGET', db .. 'trial:' .. trial, 'job', 'finished'))
  -- Its coordinator ended between making room for it and adding its job.
  if job and not finished and call('EXISTS', job) == 0 then
    retire(trial)
    call('DEL', db .. 'trial:' .. trial)
    call('SREM', db .. 'held', trial)
  end
end
freeUnusedInputs()
if call('EXISTS', db .. 'held') == 1 then return end
for _, queue in ipairs(call('SMEMBERS', db .. 'queues')) do deleteQueue(queue) end
for index = 3, #ARGV do deleteQueue(ARGV[index]) end
call('UNLINK', db .. 'events', db .. 'state', db .. 'queues', db .. 'uses')
