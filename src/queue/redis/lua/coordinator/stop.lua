-- KEYS: none
-- ARGV: prefix, `stopped` or `paused`, trial...
--
-- Ends trials at once, whether their workers are alive or not, and a worker discards such a trial's job unrun. Only one
-- that is to be paused is left to its living worker, which first saves its checkpoint.
-- @include bullmq
-- @include unfinished

local state = ARGV[2]
for index = 3, #ARGV do
  local trial = ARGV[index]
  local key = db .. 'trial:' .. trial
  local job, finished, token, attempts, seconds, worker =
    unpack(call('HMGET', key, 'job', 'finished', 'token', 'attempts', 'seconds', 'worker'))
  if job and not finished then
    if state == 'stopped' or not token or holderOf(job) ~= token then
      local outcome = string.format('{"state":"%s","attempts":%s,"seconds":%s,"worker":%s,"steps":[%s]}', state,
        attempts or '0', seconds or '0', cjson.encode(worker or ''), table.concat(call('HVALS', db .. 'steps:' .. trial), ','))
      if call('HDEL', RETRIES .. queueAndIdOf(job), trial) == 1 then deleteJob(job) end
      local bundle = state == 'paused' and handInCheckpoint(key) or ''
      retire(trial)
      local event = '[{"type":"finished","trial":' .. cjson.encode(trial) .. ',"outcome":' .. outcome .. '}]'
      call('HSET', key, 'finished', report(trial, event, '', bundle))
    end
    if token then call('PUBLISH', NEWS, state .. ' ' .. token) end
  end
end
