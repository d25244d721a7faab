-- Add posts to the stream and count reads of notes, each only once however often it is sent, and delete entries.
if is_outdated() then
  return {'outdated'}
end

local function begin_stream()
  redis.call('XADD', STREAM, 'MAXLEN', 0, '*', 'value', '')
end

local time = now()
local oldest = time - request.lifetime
-- The tokens say what the stream has been given, so they must not outlive it.
if redis.call('EXISTS', STREAM) == 0 then
  redis.call('DEL', POSTED)
  begin_stream()
end
redis.call('ZREMRANGEBYSCORE', POSTED, '-inf', oldest)
redis.call('XTRIM', STREAM, 'MINID', string.format('%.0f', oldest))

local function is_due(post)
  if post.replaces then
    return redis.call('XDEL', STREAM, post.replaces) == 1
  end
  return not redis.call('ZSCORE', POSTED, post.token)
end

for _, post in ipairs(request.posts) do
  if is_due(post) then
    local entry = redis.call('XADD', STREAM, 'MAXLEN', request.cap, '*', 'value', post.value)
    redis.call('ZADD', POSTED, string.match(entry, '%d+'), post.token)
  end
  if post.ends then
    mark_as_ended(post.ends, request.lifetime)
  end
end

for _, read in ipairs(request.reads) do
  if redis.call('ZADD', POSTED, 'NX', time, read.token) == 1 then
    for _, name in ipairs(read.names) do
      if is_hash(key(name)) then
        local reads = (tonumber(field(name, 'reads')) or 0) + 1
        redis.call('HSET', key(name), 'version', request.version, 'reads', reads, 'read_at', read.at)
        if reads >= request.reads_to_keep then
          redis.call('PERSIST', key(name))
          redis.call('ZREM', DUE, name)
        end
      end
    end
  end
end

-- XDEL only marks an entry, whose bytes stay in memory and in every dump. So the stream is then written anew.
if request.deleted then
  for _, entry in ipairs(request.deleted) do
    redis.call('XDEL', STREAM, entry)
  end
  local entries = redis.call('XRANGE', STREAM, '-', '+')
  redis.call('DEL', STREAM)
  for _, entry in ipairs(entries) do
    redis.call('XADD', STREAM, entry[1], unpack(entry[2]))
  end
  if #entries == 0 then
    begin_stream()
  end
end
redis.call('PEXPIRE', STREAM, request.lifetime)
redis.call('PEXPIRE', POSTED, request.lifetime)
return {'done'}
