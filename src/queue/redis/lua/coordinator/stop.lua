-- KEYS: none
-- ARGV: prefix, trial...
--
-- Ends trials at once, whether their workers are alive or not. A worker discards a stopped trial's job unrun.
-- @include bullmq

for index = 2, #ARGV do
  local trial = ARGV[index]
  local key = db .. 'trial:' .. trial
  local job, finished, token, attempts, seconds, worker =
    unpack(call('HMGET', key, 'job', 'finished', 'token', 'attempts', 'seconds', 'worker'))
  if job and not finished then
    local outcome = string.format('{"state":"stopped","attempts":%s,"seconds":%s,"worker":%s,"steps":[%s]}',
      attempts or '0', seconds or '0', cjson.encode(worker or ''), table.concat(call('HVALS', db .. 'steps:' .. trial), ','))
    if call('HDEL', RETRIES .. queueAndIdOf(job), trial) == 1 then deleteJob(job) end
    retire(trial)
    local event = '[{"type":"finished","trial":' .. cjson.encode(trial) .. ',"outcome":' .. outcome .. '}]'
    call('HSET', key, 'finished', report(trial, event, '', ''))
    if token then call('PUBLISH', NEWS, 'stop ' .. token) end
  end
end
