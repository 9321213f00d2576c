-- KEYS: none
-- ARGV: prefix, coordinator, queue, its entry, batch, manifest's id, manifest, most bytes, trial...
--
-- Makes room for trials and their inputs. Gives the hashes of the inputs to ship and, for each trial, the id of the job
-- to add, or "" where it is held already. Gives null while the inputs do not fit.
-- @include inputs

local reader, queue, entry, batch, manifestId, manifest, limit = unpack(ARGV, 2, 8)
call('HSETNX', db .. 'readers', reader, '')
call('HSETNX', db .. 'manifests', manifestId, manifest)
local missing, hashes, bytes = {}, {}, 0
for _, input in ipairs(cjson.decode(manifest)) do
  local state = call('HGET', db .. 'inputs', input.sha256)
  if input.shipped and state ~= 'ready' and not missing[input.sha256] then
    missing[input.sha256] = input.bytes
    table.insert(hashes, input.sha256)
    if not state then bytes = bytes + input.bytes end
  end
end
if bytes > 0 and spent() + bytes > tonumber(limit) then
  freeUnusedInputs(manifestId)
  if spent() + bytes > tonumber(limit) then return false end
end
for _, hash in ipairs(hashes) do
  reserve(hash, string.format('%d', missing[hash]))
  call('HSET', db .. 'inputs', hash, 'shipping')
end
call('SADD', db .. 'queues', queue)
if call('HSETNX', QUEUES, queue, entry) == 1 then call('PUBLISH', NEWS, 'queues') end

local base, ids = 'bull:' .. queue .. ':', {}
for index = 9, #ARGV do
  local trial = ARGV[index]
  local key = db .. 'trial:' .. trial
  local job, finished = unpack(call('HMGET', key, 'job', 'finished'))
  if not job then
    -- Each batch has job ids of its own, so a job that is left over from an earlier one neither blocks nor runs.
    job = base .. trial .. '-' .. batch
    call('HSET', key, 'job', job, 'manifest', manifestId)
    call('HINCRBY', db .. 'uses', manifestId, 1)
    call('SADD', db .. 'held', trial)
  end
  table.insert(ids, (finished or call('EXISTS', job) == 1) and '' or string.sub(job, #base + 1))
end
return {hashes, ids}
