ARG BASE
FROM ${BASE}

RUN mkdir -p /srv/emptied/deep /srv/to-file /srv/to-link /srv/sealed && cd /srv \
 && echo old >emptied/deep/old && echo old >to-file/old && echo old >to-link/old && echo old >to-folder \
 && echo old >replaced && ln replaced kept && ln replaced removed \
 && ln -s /etc/passwd absolute && ln -s ../etc relative && ln -s nowhere dangling && ln -s sealed link-to-folder \
 && echo inside >'sealed/naïve name' && chmod 555 sealed \
 && echo private >foreign && chown 1234:5678 foreign && chmod 600 foreign \
 && touch unreadable && chmod 0 unreadable && mkfifo pipe \
 && cp /bin/true set-id && chmod 6755 set-id && mkdir -m 3775 team

# Deletions, and paths that change their type.
RUN rm -r /usr/share/doc /usr/share/man /usr/bin/dpkg-deb /etc/issue && cd /srv \
 && rm -r emptied to-file to-link to-folder link-to-folder removed \
 && mkdir emptied to-folder link-to-folder && echo new >emptied/new && echo new >to-folder/new \
 && echo new >to-file && ln -s /usr/share to-link

# Replacements, one of them under a hard link, and paths that come back.
RUN cd /srv && rm replaced && echo new >replaced && ln -sfn /etc/group absolute \
 && echo new >>/etc/debian_version && chmod 700 /usr/bin/tac /opt && ln /usr/bin/perl perl \
 && mkdir /usr/share/doc && echo new >/usr/share/doc/new && mv /etc/apt /etc/moved
