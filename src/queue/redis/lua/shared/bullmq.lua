-- All that reads or writes BullMQ's private keys.

local function deleteQueue(name)
  local base = 'bull:' .. name .. ':'
  for _, list in ipairs({'wait', 'active'}) do
    for _, id in ipairs(call('LRANGE', base .. list, 0, -1)) do call('DEL', base .. id, base .. id .. ':lock') end
  end
  for _, part in ipairs({'wait', 'active', 'id', 'meta', 'events', 'marker', 'stalled', 'stalled-check', 'pc'}) do
    call('UNLINK', base .. part)
  end
  if call('HDEL', QUEUES, name) == 1 then call('PUBLISH', NEWS, 'queues') end
end
