-- KEYS: none
-- ARGV: prefix, trial, token, milliseconds
--
-- BullMQ's own renewal gives up on a lock that has run out. This one takes the job back as long as no other worker has
-- it, so that an outage of Redis, in which every lock runs out, does not restart every trial.
-- @include fence
-- @include bullmq

return holdJob(job, token, ARGV[4]) and 1 or 'lost'
