-- KEYS: none
-- ARGV: '', queue
--
-- BullMQ's check for stalled jobs leaves keys behind even when their queue has gone.
-- @include bullmq

if call('HEXISTS', QUEUES, ARGV[2]) == 0 then deleteQueue(ARGV[2]) end
