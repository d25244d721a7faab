-- What every script starts with. KEYS[1] is the project's `meta` key, and ARGV[1] is the request, as JSON.
-- All the project's keys share a prefix with a hash tag, so on a Cluster they lie on the node that runs the script.
local prefix = string.sub(KEYS[1], 1, -#'meta' - 1)
local request = cjson.decode(ARGV[1])

-- Redis requires a script to be given every key that it uses, and some are known only from what a set holds. So a
-- script first says what it needs. If it lacks any it answers {'undeclared', their names}, and is run again with them.
local is_declared, undeclared = {}, {}
for _, each in ipairs(KEYS) do
  is_declared[each] = true
end

local function need(name)
  if not is_declared[prefix .. name] then
    table.insert(undeclared, name)
  end
end

local function key(name)
  assert(is_declared[prefix .. name], 'a key was not declared')
  return prefix .. name
end

local ITEMS = key('items')      -- a set: the name of every item
local DUE = key('due')          -- a sorted set: the items that expire, by when
local RANKS = key('priority')   -- a sorted set: the shared notes, by priority and then by age
local FILED = key('filed')      -- a hash: each note's index sets, which outlives a note that expires
local INDEXES = key('indexes')  -- a set: the name of every index set, so that nobody has to scan for them
local STREAM = key('lessons')
local POSTED = key('posted')    -- a sorted set: the token of every post that was taken, by when

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function is_hash(whole_key)
  return redis.call('TYPE', whole_key).ok == 'hash'
end

-- An item's field, or '' where there is none.
local function field(name, which)
  return is_hash(key(name)) and redis.call('HGET', key(name), which) or ''
end

-- An item as the client reads it.
local function described(name)
  local fields = redis.call('HMGET', key(name), 'version', 'mark', 'value', 'reads', 'read_at')
  return {name, redis.call('PTTL', key(name)), unpack(fields)}
end

-- Put the end of a task in place of its lease. Ends are many, so they are in no list, and only a claim meets one.
local function mark_as_ended(name, milliseconds)
  redis.call('DEL', key(name))
  redis.call('HSET', key(name), 'version', 'ended', 'mark', 'ended')
  redis.call('PEXPIRE', key(name), milliseconds)
  redis.call('SREM', ITEMS, name)
  redis.call('ZREM', DUE, name)
end

-- Whether the server has been emptied, or the key rotated, since the client greeted it.
local function is_outdated()
  local meta = redis.call('HMGET', KEYS[1], 'generation', 'key')
  return meta[1] ~= request.generation or meta[2] ~= request.key
end

