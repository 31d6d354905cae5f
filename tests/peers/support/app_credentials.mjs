// Prints a new private key, and a JSON web token signed with it, for the app whose id is given.
import { generateKeyPairSync, sign } from "node:crypto";

const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const now = Math.floor(Date.now() / 1000);
const claims = { iss: process.argv[2], iat: now, exp: now + 600 };
const signed = `${encode({ alg: "RS256", typ: "JWT" })}.${encode(claims)}`;

console.log(
  JSON.stringify({
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
    jwt: `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`,
  }),
);
