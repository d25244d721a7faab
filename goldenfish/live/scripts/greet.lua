-- Set some fields of `meta`, provided that it still has the key that the client saw.
if not is_hash(KEYS[1]) then
  redis.call('DEL', KEYS[1])
end
local meta = redis.call('HMGET', KEYS[1], 'generation', 'key')
local is_whole = string.match(meta[1] or '', '^%x+$') and (meta[2] == 'none' or string.match(meta[2] or '', '^%x+$'))
if (is_whole and meta[2] or '') == request.if_key then
  for name, value in pairs(request.fields) do
    redis.call('HSET', KEYS[1], name, value)
  end
end
