-- KEYS: none
-- ARGV: '', queue
--
-- Tells the workers how many jobs wait, so that no more slots ask than can have one.
-- @include bullmq

call('PUBLISH', NEWS, 'work ' .. ARGV[2] .. ' ' .. countJobs(ARGV[2]))
