-- KEYS: none
-- ARGV: prefix, coordinator, queue, its entry, batch, manifest's id, manifest, most bytes,
--       place of the large files or '', trial...
--
-- Makes room for trials and their inputs. Gives the hashes of the inputs to ship; for each trial the id of the job to
-- add, or "" where it is held already; and the folder for large files. Gives null while the inputs do not fit.
-- @include inputs
-- @include bullmq

local reader, queue, entry, batch, manifestId, manifest, limit, store = unpack(ARGV, 2, 9)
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

if store ~= '' then call('HSETNX', db .. 'stores', store, batch) end

local ids = {}
for index = 10, #ARGV do
  local trial = ARGV[index]
  local key = db .. 'trial:' .. trial
  local job, finished, earlierManifest = unpack(call('HMGET', key, 'job', 'finished', 'manifest'))
  if job and not finished and queueAndIdOf(job) ~= queue and not holderOf(job) then
    -- It waits for other workers. It moves to this queue, and keeps its checkpoint.
    call('HDEL', RETRIES .. queueAndIdOf(job), trial)
    call('HDEL', key, 'token')
    deleteJob(job)
    job = false
  end
  local id = ''
  if not (finished or (job and jobExists(job))) then
    -- Each batch has job ids of its own, so a job that is left over from an earlier one neither blocks nor runs.
    job = job or jobOf(queue, trial .. '-' .. batch)
    id = select(2, queueAndIdOf(job))
    call('HSET', key, 'job', job, 'manifest', manifestId)
    if earlierManifest then call('HINCRBY', db .. 'uses', earlierManifest, -1) end
    call('HINCRBY', db .. 'uses', manifestId, 1)
    call('SADD', db .. 'held', trial)
  end
  table.insert(ids, id)
end
return {hashes, ids, store ~= '' and call('HGET', db .. 'stores', store) or ''}
