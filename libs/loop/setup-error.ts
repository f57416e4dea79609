/** A fault in the config, the settings or the surroundings. It is shown without a stack trace, so it names the remedy. */
export class SetupError extends Error {}
