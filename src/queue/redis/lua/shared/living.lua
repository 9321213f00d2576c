-- Takes a hash from workers' ids to "DEADLINE TEXT". Gives the texts of the living, and forgets the others.
local function living(key)
  local entries, texts, time = call('HGETALL', key), {}, now()
  for index = 1, #entries, 2 do
    local deadline, text = string.match(entries[index + 1], '^(%d+) (.*)$')
    if tonumber(deadline) < time or not isAlive(entries[index]) then
      call('HDEL', key, entries[index])
    else
      table.insert(texts, text)
    end
  end
  return texts
end
