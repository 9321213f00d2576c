-- Makes a trial's last checkpoint the files of its outcome, which the coordinator fetches. Gives their bundle, or ''.
local function handInCheckpoint(key)
  local blob, bundle = unpack(call('HMGET', key, 'checkpoint', 'bundle'))
  if not blob then return '' end
  call('HDEL', key, 'checkpoint')
  -- A part of its output may have been on its way.
  if call('HEXISTS', key, 'model') == 0 then call('HINCRBY', db .. 'state', 'models', 1) end
  drop(key, 'model')
  call('HDEL', key, 'part')
  call('HSET', key, 'model', blob)
  return bundle
end
