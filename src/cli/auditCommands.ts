export const auditCommands = [] as const
