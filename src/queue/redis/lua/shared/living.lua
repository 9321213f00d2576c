-- How long a worker that has gone without saying goodbye counts as missing.
local MISSING_MS = 20000

-- Takes a hash from workers' ids to "DEADLINE TEXT". Gives the texts of the living and of the missing, and forgets the
-- others.
local function living(key)
  local entries, present, missing, time = call('HGETALL', key), {}, {}, now()
  for index = 1, #entries, 2 do
    local deadline, text = string.match(entries[index + 1], '^(%d+) (.*)$')
    local late = time - tonumber(deadline)
    if late > MISSING_MS then
      call('HDEL', key, entries[index])
    else
      table.insert((late <= 0 and isAlive(entries[index])) and present or missing, text)
    end
  end
  return present, missing
end
