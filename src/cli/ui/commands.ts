export const uiCommands = [] as const
