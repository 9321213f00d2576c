-- KEYS: none
-- ARGV: prefix, trial, token, kind, events, log, bundle, attempts, crashes, seconds, (step, its JSON)...
--
-- Sends events and log, and with them, by `kind`: `progress` alone, a `checkpoint`, the `finish`, or a `release`.
-- @include fence

-- Logs that wait for an absent coordinator may take this much.
local MOST_LOG_BYTES = 64 * 2 ^ 20

local kind, events, log, bundle, attempts, crashes, seconds = unpack(ARGV, 4, 10)
call('HSET', key, 'attempts', attempts, 'crashes', crashes, 'seconds', seconds)
for index = 11, #ARGV, 2 do call('HSET', db .. 'steps:' .. trial, ARGV[index], ARGV[index + 1]) end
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
local blob = bundle ~= '' and cjson.decode(bundle).blob
local whole = blob and call('HLEN', db .. 'blob:' .. blob) == cjson.decode(bundle).chunks
if whole and call('HGET', key, 'upload') == blob then
  call('HDEL', key, 'upload')
  drop(key, 'checkpoint')
  if kind == 'checkpoint' then
    call('HSET', key, 'checkpoint', blob, 'bundle', bundle)
  else
    call('HSET', key, 'model', blob)
    call('HINCRBY', db .. 'state', 'models', 1)
  end
end
if kind == 'finish' then
  retire(trial)
  call('HSET', key, 'finished', report(trial, events, log, bundle))
elseif events ~= '[]' or log ~= '' then
  report(trial, events, log, '')
end
if kind == 'release' then
  drop(key, 'upload')
  call('HDEL', key, 'token')
end
return 1
