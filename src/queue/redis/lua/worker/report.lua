-- KEYS: none
-- ARGV: prefix, trial, token, kind, events, log, bundle, its blob, its chunks, setbacks, attempts, crashes, seconds,
--       (step, its JSON)...
--
-- Sends events and log, and with them, by `kind`: `progress` alone, a `checkpoint`, a `part` of the output, the
-- `finish`, a `pause`, a `release`, or a `retry`, which sets the trial aside for whichever worker is best placed.
-- @include fence
-- @include bullmq
-- @include unfinished

-- Logs that wait for an absent coordinator may take this much.
local MOST_LOG_BYTES = 64 * 2 ^ 20

local kind, events, log, bundle, blob, chunks, setbacks, attempts, crashes, seconds = unpack(ARGV, 4, 13)
-- Starting with a deletion lets a trial end, which frees memory, while Redis is at its limit.
local isLast = kind == 'finish' or kind == 'pause'
if isLast then call('HDEL', key, 'deaths') end
call('HSET', key, 'attempts', attempts, 'crashes', crashes, 'seconds', seconds)
for index = 14, #ARGV, 2 do call('HSET', db .. 'steps:' .. trial, ARGV[index], ARGV[index + 1]) end
if log ~= '' then
  if tonumber(call('HGET', db .. 'state', 'logBytes') or 0) < MOST_LOG_BYTES then
    call('HDEL', key, 'muted')
  elseif call('HSETNX', key, 'muted', 1) == 1 then
    log = 'sweep: some of this log is left out, because too much was waiting for the coordinator\n'
  else
    log = ''
  end
  call('HINCRBY', db .. 'state', 'logBytes', #log)
end
local whole = blob ~= '' and call('HLEN', db .. 'blob:' .. blob) == tonumber(chunks)
if whole and call('HGET', key, 'upload') == blob then
  call('HDEL', key, 'upload')
  if kind ~= 'part' then drop(key, 'checkpoint') end
  if kind == 'checkpoint' then
    call('HSET', key, 'checkpoint', blob, 'bundle', bundle)
    call('HDEL', key, 'deaths')
  else
    call('HSET', key, 'model', blob)
    call('HINCRBY', db .. 'state', 'models', 1)
  end
end
if kind == 'pause' then bundle = handInCheckpoint(key) end
if isLast then
  retire(trial)
  call('HSET', key, 'finished', report(trial, events, log, bundle))
elseif kind == 'part' then
  call('HSET', key, 'part', report(trial, events, log, bundle))
elseif events ~= '[]' or log ~= '' then
  report(trial, events, log, '')
end
if kind == 'release' or kind == 'retry' then
  drop(key, 'upload')
  call('HDEL', key, 'token')
end
if kind == 'retry' then
  call('HSET', key, 'setbacks', setbacks)
  -- If the lock ran out, another worker may be about to begin.
  if (holderOf(job) or token) == token then
    setJobAside(job)
    call('HSET', RETRIES .. queueAndIdOf(job), trial, string.format('%d ', now()) .. setbacks)
    call('PUBLISH', NEWS, 'queues')
  end
end
return 1
