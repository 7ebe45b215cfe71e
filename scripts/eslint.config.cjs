// For scripts/lint-js, which says where the packages are. Undefined names are left to TypeScript, which
// knows the globals of each place where a script runs.
module.exports = [
  require('@eslint/js').configs.recommended,
  { rules: { 'no-undef': 'off', 'no-var': 'error', 'prefer-const': ['error', { destructuring: 'all' }] } },
];
