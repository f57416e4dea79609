// For `npm run test:redis`: the latest Redis and Valkey. The tests say what they skip without them.
import { openFolder } from '../apps/cli/dev/folder.ts'
import { fromCondaForge } from '../apps/cli/dev/get-redis.ts'

for (const name of ['redis-server', 'valkey-server']) await fromCondaForge(openFolder(), name)
