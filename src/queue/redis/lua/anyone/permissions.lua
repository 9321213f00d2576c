-- KEYS: none
-- ARGV: '', call...
--
-- Gives 1 for each call, a command and its arguments, that this user may make. Gives null before Redis 7.

if not redis.REDIS_VERSION then return false end
local answers = {}
for index = 2, #ARGV do
  local words = {}
  for word in string.gmatch(ARGV[index], '%S+') do table.insert(words, word) end
  table.insert(answers, redis.acl_check_cmd(unpack(words)) and 1 or 0)
end
return answers
