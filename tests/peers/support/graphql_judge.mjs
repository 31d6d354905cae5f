// Reads a JSON array of {query, variables, data} on standard input, and prints for each what
// GitHub's published schema finds wrong with it. With `data`, the operation is run on that, and
// must give exactly that back.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const modules = `${process.env.SKFLOW_PEERS_DIR}/npm/node_modules`;
const graphql = createRequire(`${modules}/`)("graphql");
const published = JSON.parse(readFileSync(`${modules}/@octokit/graphql-schema/schema.json`));
const schema = graphql.buildClientSchema(published, { assumeValid: true });
const rules = [...graphql.specifiedRules, graphql.NoDeprecatedCustomRule];

function faults({ query, variables, data }) {
  const document = graphql.parse(query);
  const errors = graphql.validate(schema, document, rules);
  if (errors.length > 0 || data === undefined) {
    return errors.map(String);
  }
  const result = graphql.executeSync({
    schema,
    document,
    variableValues: variables,
    rootValue: data,
    typeResolver: (_value, _context, _info, type) => schema.getPossibleTypes(type)[0].name,
  });
  if (result.errors) {
    return result.errors.map(String);
  }
  const given = JSON.stringify(result.data);
  return given === JSON.stringify(data) ? [] : [`the schema gives ${given}`];
}

process.stdout.write(JSON.stringify((await json(process.stdin)).map(faults)));
