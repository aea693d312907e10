// The arguments of a service. See ../README.md.
export const given = Object.fromEntries(process.argv.slice(2).map((argument) => argument.split(/=(.*)/, 2)));
