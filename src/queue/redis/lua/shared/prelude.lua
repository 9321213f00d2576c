-- What every script starts with. ARGV[1] is a database's key prefix, or empty where the script concerns none.
local call = redis.call
local db = ARGV[1]

local function spent()
  return tonumber(call('HGET', BYTES, 'total') or 0)
end

local function reserve(blob, bytes)
  if call('HSETNX', BYTES, db .. 'blob:' .. blob, bytes) == 1 then call('HINCRBY', BYTES, 'total', bytes) end
end

local function free(blob)
  if not blob then return end
  local key = db .. 'blob:' .. blob
  local bytes = call('HGET', BYTES, key)
  call('UNLINK', key)
  if not bytes then return end
  call('HDEL', BYTES, key)
  if bytes ~= '0' then call('HINCRBY', BYTES, 'total', '-' .. bytes) end
  if call('HLEN', BYTES) == 1 then call('DEL', BYTES) end
end

-- Frees the blob that a trial's field names.
local function drop(key, field)
  free(call('HGET', key, field))
  call('HDEL', key, field)
end

-- Ends a trial's running or waiting. From here on no worker can write to it.
local function retire(trial)
  local key = db .. 'trial:' .. trial
  drop(key, 'upload')
  drop(key, 'checkpoint')
  call('HDEL', key, 'token')
  call('UNLINK', db .. 'steps:' .. trial)
  call('HINCRBY', db .. 'uses', call('HGET', key, 'manifest'), -1)
end

local function report(trial, events, log, model)
  return call('XADD', db .. 'events', '*', 'trial', trial, 'events', events, 'log', log, 'model', model)
end

local function isAlive(id)
  return call('PUBSUB', 'NUMSUB', ALIVE .. id)[2] > 0
end

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end
