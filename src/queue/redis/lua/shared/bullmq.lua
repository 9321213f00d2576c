-- All that reads or writes BullMQ's private keys. The other scripts know a job only as the name that `jobOf` gives.
-- test/queue/bullmq.test.ts fails when a new version of BullMQ changes what is assumed here.

local function jobOf(queue, id)
  return 'bull:' .. queue .. ':' .. id
end

local function queueAndIdOf(job)
  return string.match(job, '^bull:([^:]+):(.*)$')
end

-- Queue.getJob could ask, but the job may be completed between its reply and our write.
local function jobExists(job)
  return call('EXISTS', job) == 1
end

-- BullMQ has no way to read a lock's token, by which a worker's writes are fenced.
local function holderOf(job)
  return call('GET', job .. ':lock')
end

-- Every worker asks this of every queue each second. Queue.getJobCounts would take a call and an object for each.
local function countJobs(queue)
  return call('LLEN', jobOf(queue, 'wait')), call('LLEN', jobOf(queue, 'active'))
end

-- Takes or renews a job's lock, wherever the job is. Gives false if another worker has it. Job.extendLock gives
-- up on a lock that has run out, so an outage of Redis would restart every trial.
local function holdJob(job, token, ms)
  local holder, queue, id = holderOf(job), queueAndIdOf(job)
  if holder and holder ~= token then return false end
  call('SREM', jobOf(queue, 'stalled'), id)
  if not holder and not call('LPOS', jobOf(queue, 'active'), id) then
    call('LREM', jobOf(queue, 'wait'), -1, id)
    call('LPUSH', jobOf(queue, 'active'), id)
  end
  call('SET', job .. ':lock', token, 'PX', ms)
  return true
end

-- Takes a job out of its queue's lists, so that BullMQ gives it to nobody. `holdJob` brings it back. A delayed job
-- would go to whichever worker asks first, and a retry must not go to the one that failed it.
local function setJobAside(job)
  local queue, id = queueAndIdOf(job)
  call('DEL', job .. ':lock')
  call('SREM', jobOf(queue, 'stalled'), id)
  if call('LREM', jobOf(queue, 'active'), -1, id) == 0 then call('LREM', jobOf(queue, 'wait'), -1, id) end
end

-- Job.remove cannot be one step with ending its trial.
local function deleteJob(job)
  setJobAside(job)
  call('DEL', job)
end

-- Queue.obliterate pauses the queue and takes several steps, between which a new run could add a job and lose it.
local function deleteQueue(queue)
  for _, list in ipairs({'wait', 'active'}) do
    for _, id in ipairs(call('LRANGE', jobOf(queue, list), 0, -1)) do
      call('DEL', jobOf(queue, id), jobOf(queue, id) .. ':lock')
    end
  end
  for _, part in ipairs({'wait', 'active', 'id', 'meta', 'events', 'marker', 'stalled', 'stalled-check', 'pc'}) do
    call('UNLINK', jobOf(queue, part))
  end
end
