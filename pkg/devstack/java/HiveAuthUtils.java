package org.apache.hadoop.hive.common.auth;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportException;

/**
 * Stands ahead of Hive's class of this name on the metastore's class path. The metastore has no
 * setting for its address, and would listen on every interface.
 */
public class HiveAuthUtils {
  public static TServerSocket getServerSocket(String ignoredHost, int port) throws TTransportException {
    return new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
  }
}
