// Answers as peer_server.py does, in HTTP/2 with no TLS: http2_server.mjs PORT
import {createServer} from 'node:http2';
import {setTimeout} from 'node:timers';
import {URL} from 'node:url';

createServer((request, response) => {
  const query = new URL(request.url, 'http://shop').searchParams;
  request.resume();
  setTimeout(() => response.writeHead(Number(query.get('status') ?? 200)).end(), Number(query.get('ms')));
}).listen(Number(process.argv[2]), '127.0.0.1');
