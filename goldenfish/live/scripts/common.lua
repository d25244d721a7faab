-- What every script starts with. KEYS[1] is the project's `meta` key, and ARGV[1] is the request, as JSON.
-- All the project's keys share a prefix with a hash tag, so on a Cluster they lie on the node that runs the script.
local prefix = string.sub(KEYS[1], 1, -#'meta' - 1)
local request = cjson.decode(ARGV[1])

local ITEMS = prefix .. 'items'      -- a set: the name of every item
local DUE = prefix .. 'due'          -- a sorted set: the items that expire, by when
local RANKS = prefix .. 'priority'   -- a sorted set: the shared notes, by priority and then by age
local FILED = prefix .. 'filed'      -- a hash: each note's index sets, which outlives a note that expires
local INDEXES = prefix .. 'indexes'  -- a set: the name of every index set, so that nobody has to scan for them
local STREAM = prefix .. 'lessons'
local POSTED = prefix .. 'posted'    -- a sorted set: the token of every post that was taken, by when

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function is_hash(key)
  return redis.call('TYPE', key).ok == 'hash'
end

-- An item's field, or '' where there is none.
local function field(name, which)
  return is_hash(prefix .. name) and redis.call('HGET', prefix .. name, which) or ''
end

-- An item as the client reads it.
local function described(name)
  local fields = redis.call('HMGET', prefix .. name, 'version', 'mark', 'value', 'reads', 'read_at')
  return {name, redis.call('PTTL', prefix .. name), unpack(fields)}
end

-- Put the end of a task in place of its lease. Ends are many, so they are in no list, and only a claim meets one.
local function mark_as_ended(name, milliseconds)
  redis.call('DEL', prefix .. name)
  redis.call('HSET', prefix .. name, 'version', 'ended', 'mark', 'ended')
  redis.call('PEXPIRE', prefix .. name, milliseconds)
  redis.call('SREM', ITEMS, name)
  redis.call('ZREM', DUE, name)
end

-- Whether the server has been emptied, or the key rotated, since the client greeted it.
local function is_outdated()
  local meta = redis.call('HMGET', KEYS[1], 'generation', 'key')
  return meta[1] ~= request.generation or meta[2] ~= request.key
end

