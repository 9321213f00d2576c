-- KEYS: none
-- ARGV: '', milliseconds, (card's key, page as it was read, new page)...
--
-- Replaces the cards' pages and gives null. If another worker has changed one, it gives the time and the pages instead.

local pages, isStale = {}, false
for index = 3, #ARGV, 3 do
  table.insert(pages, call('GET', ARGV[index]) or '')
  isStale = isStale or pages[#pages] ~= ARGV[index + 1]
end
if isStale then return {now(), pages} end
for index = 3, #ARGV, 3 do
  local key, before, page = unpack(ARGV, index, index + 2)
  -- A worker with a longer lease may be on the page.
  local ms = math.max(call('PTTL', key), tonumber(ARGV[2]))
  if page == '' then call('DEL', key) elseif page ~= before then call('SET', key, page, 'PX', ms) end
end
return false
