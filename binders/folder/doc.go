// Package folder binds an ability's folder, as "folder:./my-ability": it lays the
// files, pinned by digest, over what the folder's executor binds.
package folder
